# vitest and jest, in the major versions that muster drives, the oldest mocha, and older compilers.
install() {
  local dir=$MUSTER_TOOLS/frameworks/$1
  shift
  rm -rf "$dir"
  npm install --silent --no-audit --ignore-scripts --legacy-peer-deps --prefix "$dir" "$@"
}
install vitest3 vitest@3.2.7 vite@7.3.8
install vitest4 vitest@4.1.12 @vitest/coverage-v8@4.1.12
install vitest5 vitest@5.1.2 vite@8.4.6
install jest29 jest@29.7.0
install jest30 jest@30.5.2
install jest27 jest@27.5.1
install mocha8 mocha@8.4.0 typescript@4.9.5 @types/mocha@10.0.10 ts-node@10.9.2 reflect-metadata@0.2.2
install typescript54 typescript@5.4.5 prettier@3.9.5 @types/node@22.20.8
