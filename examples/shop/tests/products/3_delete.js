assert.equal((await http.delete("/products/kettle")).status, 401, "a visitor must not delete products");
assert.equal((await staff.delete("/products/kettle")).status, 200);
assert.equal((await http.get("/products/kettle")).status, 404);
