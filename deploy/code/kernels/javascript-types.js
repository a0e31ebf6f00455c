// Turns a TypeScript cell into JavaScript, with the compiler that Node itself uses for that. Types are not checked.
'use strict';

const { transformSync } = require('./amaro');

exports.withoutTypes = (code) => {
  try {
    // An import that this cell does not use may be for a later one.
    return transformSync(code, { mode: 'transform', module: true, transform: { verbatimModuleSyntax: true } }).code;
  } catch (thrown) {
    throw new SyntaxError(String(thrown?.message ?? thrown).trim());
  }
};
