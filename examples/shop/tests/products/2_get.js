// The scripts of a folder run in name order, so the kettle is there.
const response = await http.get("/products/kettle");
console.log("the shop has", response.body);
assert.matchObject(response, { status: 200, body: { name: /^Kettle/, cents: Number } });
