/** One line of a page's `#rows`. Times are seconds. */
interface Test {
  index: number;
  status: string;
  id: string;
  project: string;
  runner: string;
  /** The number of its failure's cause, or empty. */
  cause: string;
  slot: number;
  duration: number;
  started: number;
  /** Its place in the tree, once that has been asked for. */
  path: string[] | null;
}

interface DocumentEventMap {
  /** The results were read, or read anew. */
  tests: CustomEvent<{ tests: Test[]; seconds: (time: number) => string }>;
}
