import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['**/lib/', '**/node_modules/'] },
  js.configs.recommended,
  { rules: { curly: 'error', eqeqeq: 'error' } },
  {
    // Tests are outside tsconfig.json, so the rules that need types cannot run on them.
    files: ['**/tests/*.ts'],
    extends: [typescript.configs.recommended]
  },
  {
    files: ['**/src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname }
    }
  }
);
