// `.ci/lint` keeps the linters outside the repository, and names their folder in NODE_PATH.
const { createRequire } = require("node:module");

const { configs } = createRequire(__filename)("@eslint/js");

// TypeScript knows the names that browsers and Node provide, and reports the others.
module.exports = [configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
