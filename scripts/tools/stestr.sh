# The tools whose streams, configs and stores muster reads.
dir=$MUSTER_TOOLS/stestr
rm -rf "$dir"
python3 -m venv "$dir"
"$dir/bin/pip" install -q python-subunit==1.4.6 stestr==4.2.1 testrepository==0.0.22 testtools==2.9.2
