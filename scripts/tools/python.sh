# Python environments: pytest alone, pytest with common plug-ins and Django, pytest with plug-ins that judge
# a whole session, and the oldest and newest
# supported Pythons with older pytests.
dir=$MUSTER_TOOLS/python
rm -rf "$dir"

environment() {
  "$2" -m venv "$dir/$1"
  "$dir/$1/bin/pip" install -q --disable-pip-version-check "${@:3}"
}

for version in 3.9 3.15; do
  micromamba create -y -q -p "$dir/$version" -c conda-forge "python=$version"
done
environment plain python3 pytest==9.2.0
environment plugins python3 pytest==9.2.0 pytest-cov==7.1.0 pytest-xdist==3.9.0 pytest-asyncio==1.5.0 \
  pytest-django==4.14.0 django==5.2.20
environment oldest "$dir/3.9/bin/python" pytest==7.0.1
environment others python3 pytest==9.2.0 pytest-dependency==0.6.1 syrupy==8.0.2 flake8==7.5.0
environment newest "$dir/3.15/bin/python" pytest==8.4.2
