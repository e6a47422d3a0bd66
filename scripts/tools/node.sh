# The oldest and newest Node that muster supports, and an old and a new TypeScript and mocha, each in a folder of its own.
dir=$MUSTER_TOOLS/node
rm -rf "$dir"
for version in 20 24; do
  micromamba create --quiet --yes --prefix "$dir/$version" --channel conda-forge "nodejs=$version"
done
npm install --silent --prefix "$dir/old" typescript@5.9.3 mocha@10.8.2 @types/node@24.19.5 @types/mocha@10.0.10
npm install --silent --prefix "$dir/new" typescript@7.1.2 mocha@12.0.3 @types/node@24.19.5 @types/mocha@10.0.10
