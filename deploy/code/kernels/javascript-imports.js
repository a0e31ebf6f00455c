// A console has no import statements, so those at the start of a line become calls of import().
'use strict';

const STATEMENT = /^[ \t]*import\s*(?:([\w$*{][^'"`;()]*?)\s*from\s*)?('[^'\n]+'|"[^"\n]+")[ \t]*;?/gm;

function declarationsOf(clause, loading) {
  const [, plain, whole, named] = /^([\w$]+)?[\s,]*(?:\*\s*as\s+([\w$]+)|(\{[^}]*\}))?/.exec(clause);
  return [plain && `{ default: ${plain} }`, whole, named?.replace(/\s+as(?=\s)/g, ':')]
    .filter(Boolean)
    .map((target) => `const ${target} = ${loading};`)
    .join(' ');
}

exports.withoutImports = (code) =>
  code.replace(STATEMENT, (_, clause, source) => (clause ? declarationsOf(clause, `await import(${source})`) : `void await import(${source});`));
