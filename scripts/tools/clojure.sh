# Fills Maven's local repository with Clojure and the plug-in that muster resolves libraries by, so that
# tests which run side by side have nothing to download.
dir=$MUSTER_TOOLS/clojure
mkdir -p "$dir"
cd "$dir"
for library in clojure:1.8.0 clojure:1.12.5 data.json:2.4.0 data.json:2.5.1; do
  mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get "-Dartifact=org.clojure:$library"
done
