// Draws a lane for each worker. A failure also gets a cross above its bar.

const LABEL = 28;
const AXIS = 20;

// On a page without a run these are null, and nothing below is called.
const card = /** @type {HTMLElement} */ (document.getElementById("timeline"));
const note = /** @type {HTMLElement} */ (document.getElementById("timeline-note"));
const canvas = /** @type {HTMLCanvasElement} */ (card?.querySelector("canvas"));
/** @type {Test[][]} */
let lanes = [];
let span = 0;
/** @type {(time: number) => string} */
let seconds = String;

const laneHeight = () => (lanes.length > 8 ? 18 : 32);
const scale = () => (canvas.clientWidth - LABEL) / span;

/** @param {string} name */
function colorOf(name) {
  canvas.style.color = `var(--${name})`;
  return getComputedStyle(canvas).color;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} bottom
 */
function drawAxis(pen, bottom) {
  const rough = span / Math.max(2, canvas.clientWidth / 110);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough) ?? rough;
  const [line, muted] = [colorOf("line"), colorOf("muted")];
  for (let time = 0; (span - time) * scale() > 40; time += step) {
    const x = Math.round(LABEL + time * scale());
    pen.fillStyle = line;
    pen.fillRect(x, 0, 1, bottom + 4);
    pen.fillStyle = muted;
    pen.fillText(time ? seconds(time) : "0", x, bottom + 16);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Test[]} tests
 * @param {number} top
 * @param {Record<string, string>} colors
 */
function drawLane(pen, tests, top, colors) {
  const [height, perSecond] = [laneHeight(), scale()];
  /** @param {Test} test */
  const bar = (test) => {
    const [x, width] = [LABEL + test.started * perSecond, test.duration * perSecond];
    pen.fillStyle = colors[test.status];
    pen.fillRect(x, top + 10, width > 3 ? width - 1 : Math.max(width, 1), height - 12);
    return x + width / 2;
  };
  pen.fillStyle = colors.muted;
  pen.fillText(String(tests[0].slot), 4, top + height / 2 + 8);
  // Of the tests that end within one pixel, the first stands for all.
  /** @param {Test} test */
  const pixel = (test) => Math.floor((test.started + test.duration) * perSecond);
  /** @param {Test[]} some */
  const distinct = (some) => some.filter((test, index) => index === 0 || pixel(test) !== pixel(some[index - 1]));
  distinct(tests).forEach(bar);
  for (const test of distinct(tests.filter(({ status }) => status === "failed"))) {
    pen.fillText("✕", bar(test) - 4, top + 8);
  }
}

function draw() {
  const pen = canvas.getContext("2d");
  if (!pen || card.hidden) return;
  const bottom = lanes.length * laneHeight();
  canvas.style.height = `${bottom + AXIS}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (bottom + AXIS) * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  drawAxis(pen, bottom);
  const names = ["passed", "failed", "skipped", "xfail", "flaky", "muted"];
  const colors = Object.fromEntries(names.map((name) => [name, colorOf(name)]));
  lanes.forEach((tests, index) => drawLane(pen, tests, index * laneHeight(), colors));
}

/**
 * The test under the pointer: a failure if there is one, else the innermost.
 * @param {MouseEvent} event
 */
function testAt({ offsetX, offsetY }) {
  const [time, slack] = [(offsetX - LABEL) / scale(), 2 / scale()];
  const lane = lanes[Math.floor(offsetY / laneHeight())] ?? [];
  const near = lane.filter((test) => test.started - slack <= time && time <= test.started + test.duration + slack);
  return near.find((test) => test.status === "failed") ?? near.at(-1);
}

/** @param {Test} [test] */
function describe(test) {
  note.textContent = test ? `${test.id} · ${seconds(test.duration)}` : "Point at a bar to see its test";
  canvas.style.cursor = test ? "pointer" : "";
}

document.addEventListener("tests", ({ detail }) => {
  const ran = detail.tests.filter((test) => test.status !== "not_run");
  const bySlot = new Map();
  for (const test of ran) (bySlot.get(test.slot) ?? bySlot.set(test.slot, []).get(test.slot)).push(test);
  lanes = [...bySlot.values()].toSorted((a, b) => a[0].slot - b[0].slot);
  span = ran.reduce((end, test) => Math.max(end, test.started + test.duration), 0);
  seconds = detail.seconds;
  card.hidden = !ran.some((test) => test.started > 0);
  describe();
  draw();
});

if (card) {
  canvas.addEventListener("pointermove", (event) => describe(testAt(event)));
  canvas.addEventListener("click", (event) => {
    const test = testAt(event);
    if (test) location.hash = new URLSearchParams({ q: test.id }).toString();
  });
  addEventListener("resize", draw);
  document.addEventListener("theme", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
