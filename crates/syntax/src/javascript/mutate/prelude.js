// oxlint-disable no-unused-vars -- the file that this is appended to calls them.
/** @type {((mutant: number) => boolean) | undefined} */
var musterSwitch$;
/** @param {number} mutant */
function musterOn$(mutant) {
  if (!musterSwitch$) {
    // Names are spelled out at run time, so that bundlers and the file's own variables leave them alone.
    const host = /** @type {any} */ (globalThis)["pro".concat("cess")];
    const modules = () => (host.getBuiltinModule ? host.getBuiltinModule("module") : host.mainModule.constructor);
    musterSwitch$ = (host[Symbol.for("muster.switch")] || modules().createRequire("/")("RUNTIME").attach)();
  }
  return /** @type {(mutant: number) => boolean} */ (musterSwitch$)(mutant);
}
/** @template T @param {T} value */
function musterValue$(value) {
  return value;
}
