<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>muster</groupId>
  <artifactId>classpath</artifactId>
  <version>0</version>
  <repositories>{repositories}</repositories>
  <dependencyManagement>
    <dependencies>{overrides}</dependencies>
  </dependencyManagement>
  <dependencies>{libraries}</dependencies>
</project>
