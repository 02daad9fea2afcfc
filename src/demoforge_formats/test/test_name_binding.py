from demoforge_formats.isaac_episodes.name_binding import NameBinding

ARM = {1: "/World/arm/base", 2: "/World/arm/gripper/base", 3: "/World/arm/elbow"}


def test_the_longest_shared_ending_binds():
    paths = ["/Stage/robot/arm/gripper/base", "/Stage/robot/arm/base", "/Other/elbow", "/Stage/cup"]
    binding = NameBinding.of(paths, ARM, ())
    assert binding.bound == dict(zip(paths, (2, 1, 3), strict=False))
    assert (binding.missing, binding.ambiguous) == (["/Stage/cup"], [])


def test_a_tie_on_either_side_binds_nothing():
    paths = ["/World/left/elbow", "/World/right/elbow", "/World/cart/base"]
    binding = NameBinding.of(paths, ARM, ())
    assert binding.bound == {}
    assert binding.missing == binding.ambiguous == paths


def test_a_weak_path_gives_way_only_among_equals():
    assert NameBinding.of(["/a/elbow", "/b/elbow"], ARM, ["/a/elbow"]).bound == {"/b/elbow": 3}
    assert NameBinding.of(["/arm/elbow", "/b/elbow"], ARM, ["/arm/elbow"]).bound == {
        "/arm/elbow": 3
    }
