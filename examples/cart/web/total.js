/** @param {{ cents: number, count: number }[]} lines */
export function total(lines) {
  return lines.reduce((sum, line) => sum + line.cents * line.count, 0);
}
