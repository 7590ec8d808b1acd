import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts", "**/*.tsx"] })),
  // It takes the `void` that a generator yields for a mistake.
  { rules: { "@typescript-eslint/no-invalid-void-type": "off" } },
];
