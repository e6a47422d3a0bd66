# The linters and type checkers, with the types of what the shims import.
dir=$MUSTER_TOOLS/lint
rm -rf "$dir"
python3 -m venv "$dir"
"$dir/bin/pip" install -q ruff==0.17.8 mypy==2.5.0 pytest==9.2.0
npm install --silent --prefix "$dir" oxlint@1.100.0 typescript@7.1.2 @types/node@24
