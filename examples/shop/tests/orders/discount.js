// `pricing` is bridge/Pricing.java. The shop must charge what that says.
await addProduct("cup", 450);
assert.equal(await pricing.total(450, 10), 4050);

const tiers = await pricing.forEachTier(async (quantity) => {
  const order = await staff.post("/orders", { sku: "cup", quantity });
  assert.equal(order.body.total, await pricing.total(450, quantity));
});
assert.equal(tiers, 3);
