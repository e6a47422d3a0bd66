// Tells editors of the prelude and the bridge. `muster exec --types > muster.d.ts` writes the rest.
declare const staff: typeof import("./_app.js").staff;
declare const addProduct: typeof import("./_app.js").addProduct;
declare const pricing: muster.Bridge;
