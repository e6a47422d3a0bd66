# A Remote Execution API server, from Debian 13. Its packages are only unpacked here, with their own C
# library, so this needs no root and changes nothing on the system. It needs a Debian system.
dir=$MUSTER_TOOLS/justbuild
rm -rf "$dir"
mkdir -p "$dir"/{bin,tree,apt/{lists/partial,archives/partial,none}}
touch "$dir/apt/status"
# The mirror is the one that this system uses.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sort -u | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$dir/apt/sources.list"
apt=(apt-get -qq -o "Dir::State=$dir/apt" -o "Dir::State::status=$dir/apt/status" -o "Dir::Cache=$dir/apt"
  -o "Dir::Etc::SourceList=$dir/apt/sources.list" -o "Dir::Etc::SourceParts=$dir/apt/none"
  -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends 'justbuild=1.5.1*'
for package in "$dir"/apt/archives/*.deb; do
  dpkg-deb --extract "$package" "$dir/tree"
done
rm -rf "$dir/apt"
cat >"$dir/bin/justbuild" <<'WRAPPER'
#!/bin/sh
tree=$(dirname "$0")/../tree
set -- "$tree"/usr/lib/*-linux-gnu/ld-linux*.so.* "$tree/usr/bin/justbuild" "$@"
loader=$1
shift
exec "$loader" --library-path "$(dirname "$loader")" "$@"
WRAPPER
chmod +x "$dir/bin/justbuild"
