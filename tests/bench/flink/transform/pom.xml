<?xml version="1.0" encoding="UTF-8"?>
<!-- Flink CDC's transform. Its Calcite and Janino cannot share a class path with Flink SQL's. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cdclake</groupId>
  <artifactId>bench-transform</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-cdc-runtime</artifactId>
      <version>3.6.0-2.2</version>
    </dependency>
  </dependencies>
</project>
