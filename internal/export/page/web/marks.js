// The ways in which a frame can differ from a plain one. The bits are those of frames.go.

const INSERTED = 1;
const PLACEHOLDER = 2;
export const UNCHECKED = 4;
const INLINED = 8;
const KERNEL = 16;
/** The number of ways to combine them. */
export const MARK_SETS = 32;

/**
 * The marks that the flame graph draws. `style` is a class of flame.css. A box may stand for
 * frames with and without a mark: one that is `partial` then covers its share of the box's width,
 * and any other shows if most of the box has it.
 */
export const LEGEND = [
  {
    bit: INSERTED,
    style: "inserted",
    partial: true,
    name: "inserted",
    meaning: "The sampler missed this frame, and stackmend put it back.",
  },
  {
    bit: PLACEHOLDER,
    style: "placeholder",
    partial: false,
    name: "placeholder",
    meaning: "Stands for frames that are not known.",
  },
  {
    bit: INLINED,
    style: "inlined",
    partial: false,
    name: "inlined",
    meaning: "The compiler put this function's code into its caller.",
  },
  {
    bit: KERNEL,
    style: "kernel",
    partial: true,
    name: "kernel",
    meaning: "Code of the operating system's kernel.",
  },
  {
    bit: UNCHECKED,
    style: "unchecked",
    partial: true,
    name: "unchecked link",
    meaning: "Nothing shows that the frame across the dashes is the direct caller.",
  },
];
