# A Maven repository with what the tests' one project needs, so that they can run offline.
dir=$MUSTER_TOOLS/maven
rm -rf "$dir"
mkdir -p "$dir/seed/src/test/java"
cp crates/muster/tests/e2e/history/pom.xml "$dir/seed"
echo 'public class SeedTest { @org.junit.Test public void runs() {} }' >"$dir/seed/src/test/java/SeedTest.java"
mvn --batch-mode --quiet --file "$dir/seed/pom.xml" -Dmaven.repo.local="$dir/repository" test
