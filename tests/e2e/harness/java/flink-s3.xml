<?xml version="1.0" encoding="UTF-8"?>
<!-- Only a list of jars: the AWS SDK that Iceberg's S3FileIO needs on a Flink cluster. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cdclake</groupId>
  <artifactId>flink-s3</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.iceberg</groupId>
      <artifactId>iceberg-aws-bundle</artifactId>
      <version>1.12.0</version>
    </dependency>
  </dependencies>
</project>
