const response = await staff.post("/products", { sku: "kettle", name: "Kettle", cents: 2500 });
assert.equal(response.status, 201);

const rows = await sql`select name, cents from products where sku = ${"kettle"}`;
assert.deepEqual(rows, [{ name: "Kettle", cents: 2500 }]);
