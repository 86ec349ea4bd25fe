import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['clients/node/build/'] },
  js.configs.recommended,
  { files: ['internal/**/*.js'], languageOptions: { globals: globals.browser } },
  { files: ['examples/**/*.mjs', 'clients/node/**/*.js'], languageOptions: { globals: globals.node } },
];
