<?xml version="1.0"?>
<!-- A saloon of plain shapes. As is usual in ROS, base_link lies on the rear axle. -->
<robot name="saloon">
  <link name="base_link">
    <visual name="body"><origin xyz="1.4 0 0.23"/><geometry><box size="4.6 1.8 0.7"/></geometry></visual>
    <visual name="cabin"><origin xyz="1.1 0 0.855"/><geometry><box size="2.0 1.5 0.55"/></geometry></visual>
    <visual name="windscreen"><origin xyz="2.15 0 0.6" rpy="0 0.6 0"/><geometry><box size="0.9 1.5 0.64"/></geometry></visual>
    <visual name="left mirror"><origin xyz="2.3 0.88 0.68"/><geometry><box size="0.1 0.26 0.12"/></geometry></visual>
    <visual name="right mirror"><origin xyz="2.3 -0.88 0.68"/><geometry><box size="0.1 0.26 0.12"/></geometry></visual>
    <visual name="rear wheels"><origin rpy="1.570796 0 0"/><geometry><cylinder radius="0.32" length="1.76"/></geometry></visual>
    <visual name="front wheels"><origin xyz="2.8 0 0" rpy="1.570796 0 0"/><geometry><cylinder radius="0.32" length="1.76"/></geometry></visual>
  </link>
</robot>
