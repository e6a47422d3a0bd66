# PostgreSQL, and with it the openssl program, for the tests of scripts.
dir=$MUSTER_TOOLS/postgres
rm -rf "$dir"
micromamba create --yes --quiet --prefix "$dir" --channel conda-forge postgresql=18.6
