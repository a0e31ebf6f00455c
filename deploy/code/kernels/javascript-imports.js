// The inspector can run neither import statements nor import(), so both become calls of a function that can.
'use strict';

const Module = require('node:module');

const LOAD = '__import';

// provideImport makes names resolve as they would for the file.
exports.provideImport = (file) => {
  const loader = new Module(file);
  loader._compile('module.exports = (name, options) => import(name, options);', file);
  Object.defineProperty(globalThis, LOAD, { value: loader.exports });
};

function declarationOf({ source, specifiers }) {
  const loading = `await ${LOAD}(${source.raw})`;
  const targetOf = ({ type, imported, local }) =>
    type === 'ImportNamespaceSpecifier' ? local.name : `{ ${imported?.raw ?? imported?.name ?? 'default'}: ${local.name} }`;
  return specifiers.length === 0 ? `void ${loading};` : `const ${specifiers.map((each) => `${targetOf(each)} = ${loading}`).join(', ')};`;
}

// withoutImports keeps the numbers of lines. It leaves code that does not parse for V8 to complain about.
exports.withoutImports = (code) => {
  if (!/\bimport\b/.test(code)) return code;
  const tokens = [];
  let program;
  try {
    // Debian's Node depends on this parser.
    program = require('/usr/share/nodejs/acorn').parse(code, {
      ecmaVersion: 'latest',
      allowAwaitOutsideFunction: true,
      allowImportExportEverywhere: true,
      onToken: tokens,
    });
  } catch {
    return code;
  }
  const statements = program.body.filter(({ type }) => type === 'ImportDeclaration');
  const calls = tokens.filter(
    ({ type }, at) => type.keyword === 'import' && tokens[at + 1].type.label === '(' && !['.', '?.'].includes(tokens[at - 1]?.type.label),
  );
  for (const found of [...statements, ...calls].sort((a, b) => b.start - a.start)) {
    const lineBreaks = code.slice(found.start, found.end).replace(/[^\n]/g, '');
    code = code.slice(0, found.start) + (found.source ? declarationOf(found) : LOAD) + lineBreaks + code.slice(found.end);
  }
  return code;
};
