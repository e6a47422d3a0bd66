# PostgreSQL, and with it the openssl program, for the tests of scripts.
dir=$MUSTER_TOOLS/postgres
rm -rf "$dir"
# Under root the server runs as another user, who may not reach the checkout. It cannot be moved once installed.
if [ "$(id -u)" = 0 ]; then
  open=$(mktemp -d /var/tmp/muster-postgres-XXXXXX)
  chmod 755 "$open"
  ln -s "$open/postgres" "$dir"
  dir=$open/postgres
fi
umask 022
micromamba create --yes --quiet --prefix "$dir" --channel conda-forge postgresql=18.6
