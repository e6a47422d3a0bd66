// node browser.mjs PLAYWRIGHT SCENARIO URL: reads muster's pages in Chromium, as a person would.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";

const [driver, scenario, base] = process.argv.slice(2);
const { chromium } = await import(driver);
const executablePath = process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage();
page.setDefaultTimeout(120_000);

// A broken content security policy shows as a console error.
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => request.url().startsWith(base) || faults.push(`asked for ${request.url()}`));

const see = (text, within = "main") => page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
const follow = (name) => page.getByRole("link", { name }).last().click();
const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function exploreLargeRun() {
  await see("</script></noscript><img src=x onerror=", "#tree");
  assert.equal(await page.locator("img").count(), 0);
  assert.doesNotMatch(await page.title(), /owned/);
  assert.equal(await page.locator(".log .c1").first().textContent(), "red");
  assert.ok((await page.locator("#tree summary").count()) < 300, "only a page of rows is built");

  await follow(/refused on port/);
  await see("60 of 3061 tests failed this way");
  await page.getByText("call 59", { exact: true }).click();
  await see("refused on port 59", "#tree");

  await page.getByRole("button", { name: /^passed/i }).click();
  await page.keyboard.press("/");
  await page.keyboard.type("CASE 299");
  await see("13 of 3061 tests match");
  await page.reload();
  await see("13 of 3061 tests match");

  await page.locator("#tree summary").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowRight");
  await see("f149.js::case 299", "#tree .detail");
  assert.ok(await page.locator("#timeline canvas").isVisible());
}

const scenarios = {
  async files() {
    await page.goto(`${base}run.html`);
    await exploreLargeRun();

    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await page.getByRole("button", { name: /light and dark/ }).click();
    assert.equal(await background(), light);

    await page.goto(`${base}mutants.html`);
    await see("// <img src=x>");
    await see("a <= b");
    assert.equal(await page.getByText("c - d").isVisible(), false);
    assert.equal(await page.getByText("far();").isVisible(), false);
    await page.getByLabel("Show every line and mutant").check();
    await see("c - d");
    await see("far();");

    const plain = await browser.newPage({ javaScriptEnabled: false });
    await plain.goto(`${base}run.html`);
    assert.match(await plain.locator("main").innerText(), /case 2999[^]*last line/);
  },

  async dashboard() {
    await page.goto(base);
    await follow("Open run 1");
    await exploreLargeRun();
    await page.goto(`${base}runs/1#q=onerror`);
    await follow("History of this test");
    await see("Began to fail");

    await page.setViewportSize({ width: 360, height: 740 });
    const test = page.url().slice(base.length);
    for (const path of ["", "runs/1", test, "tests", "flaky", "slowest", "compare", "mutation", "mutation/0"]) {
      assert.equal((await page.goto(base + path)).status(), 200);
      const cut = await page.$$eval("html, .card", (all) => all.filter((box) => box.scrollWidth > box.clientWidth).length);
      assert.equal(cut, 0, `/${path} fits a phone`);
      assert.equal(await page.locator("img").count(), 0);
    }
  },

  async live() {
    await page.goto(base);
    await see("Running");
    await page.goto(`${base}runs/0`);
    await see("t/1.js", "#tree");
    await see("of 2");
    writeFileSync("go", "go");
    await see("Error: late", "#tree");
    await see("Failed", ".pill");
  },
};

try {
  await scenarios[scenario]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
