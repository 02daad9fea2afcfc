"""The MuJoCo follower: scenes, layouts, servo, replay and videos."""
