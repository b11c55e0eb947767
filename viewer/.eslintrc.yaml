# The scripts share one scope in the page, so scripts/lint checks them joined.
root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
globals: {Chart: readonly}
rules:
  eqeqeq: error
  max-len: [error, 110]
  no-shadow: error
  no-var: error
  prefer-const: error
  semi: error
  # Users' text must never become markup.
  no-restricted-properties:
    - error
    - {property: innerHTML}
    - {property: outerHTML}
    - {property: insertAdjacentHTML}
