// Prints each import that the TypeScript compiler resolves in `files`, and the lines of those it rejects in `accused`.
const fs = require("node:fs");
const ts = require(process.argv[2]);

const IMPORT_ERRORS = [1192, 2305, 2307, 2459, 2460, 2613, 2614, 2724, 2882];
const { files, accused } = JSON.parse(fs.readFileSync(0, "utf8"));
const own = ts.readConfigFile("tsconfig.json", ts.sys.readFile).config ?? {};
const { options } = ts.parseJsonConfigFileContent(own, ts.sys, process.cwd());
const lenient = { module: ts.ModuleKind.Preserve, moduleResolution: ts.ModuleResolutionKind.Bundler };
const reading = { allowJs: true, checkJs: true, resolveJsonModule: true, jsx: ts.JsxEmit.Preserve, noLib: true, types: [], skipLibCheck: false, noUncheckedSideEffectImports: true };
const program = ts.createProgram(files, { ...options, ...lenient, ...reading });
const edges = [];
for (const file of files) {
  program.forEachResolvedModule(({ resolvedModule }) => {
    if (resolvedModule) edges.push([file, resolvedModule.resolvedFileName]);
  }, program.getSourceFile(file));
}
const errors = accused.flatMap((file) => {
  const source = program.getSourceFile(file);
  return program.getSemanticDiagnostics(source).filter((each) => IMPORT_ERRORS.includes(each.code))
    .map((each) => [file, source.getLineAndCharacterOfPosition(each.start).line + 1]);
});
console.log(JSON.stringify({ edges, errors }));
