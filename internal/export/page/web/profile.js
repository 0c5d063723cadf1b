// Decodes the profile that encode.go has put into the page. The layout is described there.

/**
 * @typedef {object} Summary What the run has to say about its result.
 * @property {string} name
 * @property {string[]} [shares] Of the stacks that are whole, marked and unchecked.
 * @property {string[]} [warnings]
 * @property {string[]} [advice]
 *
 * @typedef {object} Comparison
 * @property {[string, string]} names What the two sides are called.
 * @property {[number, number]} divisors What each side's weights are divided by.
 * @property {string} explanation
 * @property {string[]} [findings]
 * @property {boolean} sameSamples Whether the sides differ in nothing but their stacks.
 *
 * @typedef {object} Frames Columns with a row for each distinct frame. Most index a list of texts.
 * @property {number[]} function
 * @property {number[]} module
 * @property {number[]} file
 * @property {number[]} line
 * @property {number[]} marks
 * @property {number[]} found The note on how the frame was found.
 * @property {number[]} doubt The note on why the link to its caller is not checked.
 *
 * @typedef {{name: string, unit: string}} SampledEvent
 * @typedef {{source: string, process: string, pid: string, thread: string, tid: string}} Thread
 * @typedef {{side: number, event: number, thread: number, labels: [string, string][], isWait: boolean}} Group
 * @typedef {{file: number, lines: number[], texts: string[], isNewer: boolean}} Excerpt
 *
 * @typedef {object} Tables
 * @property {Summary} summary
 * @property {Comparison | null} comparison
 * @property {SampledEvent[]} events
 * @property {number} firstEvent The event that the page opens on.
 * @property {Thread[]} threads
 * @property {Group[]} groups What samples have in common besides their stacks.
 * @property {string[]} functions
 * @property {string[]} modules
 * @property {string[]} files
 * @property {string[]} notes
 * @property {Frames} frames
 * @property {boolean} withSource Whether source text was asked for.
 * @property {Excerpt[]} excerpts
 * @property {number} duration In nanoseconds, or 0 if the samples have no times.
 * @property {number} nodeCount
 * @property {number} sampleCount
 * @property {number[]} [counts] How many samples each stands for, if the input was a result that sums them.
 *
 * @typedef {object} Tree All stacks, with a node for each distinct path from a root.
 *   Nodes are in preorder, so a node's descendants are those after it, up to its end.
 * @property {Int32Array} frame
 * @property {Int32Array} function
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Uint8Array} marks
 *
 * @typedef {{node: Int32Array, group: Int32Array, time: Float64Array, weight: Float64Array}} Samples
 * @typedef {Tables & {tree: Tree, samples: Samples}} Profile
 */

/** The node above the outermost frames of all stacks. It has no frame and no function. */
export const ROOT = 0;

/**
 * @param {string} base64
 * @returns {Promise<Profile>}
 */
export async function decodeProfile(base64) {
  const input = new Reader(await decompress(base64));
  /** @type {Tables} */
  const tables = JSON.parse(input.text());
  const tree = readTree(input, tables);
  const samples = readSamples(input, tables.sampleCount);
  return { ...tables, tree, samples };
}

/** @param {string} base64 */
async function decompress(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * @param {Reader} input
 * @param {Tables} tables
 * @returns {Tree}
 */
function readTree(input, { nodeCount, frames }) {
  const tree = {
    frame: new Int32Array(nodeCount),
    function: new Int32Array(nodeCount),
    parent: new Int32Array(nodeCount),
    end: new Int32Array(nodeCount).fill(nodeCount),
    marks: new Uint8Array(nodeCount),
  };
  tree.function[ROOT] = -1;
  for (let node = 1; node < nodeCount; node++) {
    let parent = node - 1;
    for (let steps = input.unsigned(); steps > 0; steps--) {
      tree.end[parent] = node;
      parent = tree.parent[parent];
    }
    tree.parent[node] = parent;
  }
  for (let node = 1; node < nodeCount; node++) {
    const frame = input.unsigned();
    tree.frame[node] = frame;
    tree.function[node] = frames.function[frame];
    tree.marks[node] = frames.marks[frame];
  }
  return tree;
}

/**
 * @param {Reader} input
 * @param {number} count
 * @returns {Samples}
 */
function readSamples(input, count) {
  const samples = {
    node: new Int32Array(count),
    group: new Int32Array(count),
    time: new Float64Array(count),
    weight: new Float64Array(count),
  };
  input.differences(samples.node);
  for (let i = 0; i < count; i++) samples.group[i] = input.unsigned();
  input.differences(samples.time);
  for (let i = 0; i < count; i++) samples.weight[i] = input.signed();
  return samples;
}

/** Reads the varints of Go's encoding/binary. They are exact up to 2^53. */
class Reader {
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  unsigned() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.#at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  signed() {
    const isNegative = this.bytes[this.#at] & 1;
    const doubled = this.unsigned();
    return isNegative ? -(doubled + 1) / 2 : doubled / 2;
  }

  text() {
    const length = this.unsigned();
    const start = this.#at;
    this.#at += length;
    return new TextDecoder().decode(this.bytes.subarray(start, this.#at));
  }

  /**
   * Fills a column whose values are each stored as the difference from the one before.
   * @param {Int32Array | Float64Array} column
   */
  differences(column) {
    let value = 0;
    for (let i = 0; i < column.length; i++) {
      value += this.signed();
      column[i] = value;
    }
  }
}
