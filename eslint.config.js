import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/testdata/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  // Scripts that drive a browser hold functions that run in it.
  { languageOptions: { globals: globals.browser } },
  { ignores: ["internal/export/page/web/"], languageOptions: { globals: globals.node } },
  {
    files: ["internal/export/page/web/*.js"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from a profile must stay text; use dom.js.",
        })),
      ],
    },
  },
];
