rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 2744682585
  starting_time:
    nanoseconds_since_epoch: 1798277693616380273
  message_count: 2808
  topics_with_message_count:
  - topic_metadata:
      name: /arm/leader/info
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /take/setup
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /take/script
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /sim/scene
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  - topic_metadata:
      name: /arm/joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 344
  - topic_metadata:
      name: /arm/tcp_pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
    message_count: 344
  - topic_metadata:
      name: /arm/wrench
      type: geometry_msgs/msg/WrenchStamped
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_8dc3deaf06b2ab281f9f9a742a8961c328ca7cec16e3fd6586d3a5c83fa78f77
    message_count: 344
  - topic_metadata:
      name: /sim/state
      type: trajectory_msgs/msg/JointTrajectory
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_179b33eba59d676f6d967ac71fe35e7ca2f64b2f3928f4a018cec115e213796e
    message_count: 343
  - topic_metadata:
      name: /arm/control_state
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 496
  - topic_metadata:
      name: /arm/leader/joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 82
  - topic_metadata:
      name: /arm/command
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 424
  - topic_metadata:
      name: /arm/target_pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
    message_count: 424
  - topic_metadata:
      name: /take/events
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 100\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 2
  - topic_metadata:
      name: /arm/control_snapshot
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1000\n  reliability: 1\n  durability:\
        \ 2\n  deadline:\n    sec: 0\n    nsec: 0\n  lifespan:\n    sec: 0\n    nsec:\
        \ 0\n  liveliness: 1\n  liveliness_lease_duration:\n    sec: 0\n    nsec:\
        \ 0\n  avoid_ros_namespace_conventions: false\n"
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - take_01_20261226_093454_0.mcap
  files:
  - path: take_01_20261226_093454_0.mcap
    duration:
      nanoseconds: 2744682585
    starting_time:
      nanoseconds_since_epoch: 1798277693616380273
    message_count: 2808
  custom_data: null
  ros_distro: jazzy
