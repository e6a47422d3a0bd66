// Each export is a built-in function to all scripts.

/** A client that is signed in. */
export const staff = http.with({ bearer: env.SHOP_TOKEN });

export async function addProduct(sku, cents) {
  const response = await staff.post("/products", { sku, name: `A ${sku}`, cents });
  assert.equal(response.status, 201);
  return response.body;
}
