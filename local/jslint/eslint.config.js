import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { files: ['internal/**/*.js'], languageOptions: { globals: globals.browser } },
  { files: ['examples/**/*.mjs'], languageOptions: { globals: globals.node } },
];
