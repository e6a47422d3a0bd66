interface Order {
  id: number;
  state: "placed" | "shipped";
}

await addProduct("teapot", 1800);
const order: Order = (await staff.post("/orders", { sku: "teapot", quantity: 1 })).body;
assert.equal(order.state, "placed");

await eventually(async () => {
  const response = await http.get(`/orders/${order.id}`);
  assert.equal(response.body.state, "shipped");
});
