// @ts-check
// Prints the path of this platform's binary.

const name = `@review-budget/${process.platform}-${process.arch}`;

try {
  process.stdout.write(require.resolve(`${name}/bin/review-budget`));
} catch {
  console.error(`error: the package ${name}, which holds the binary, is not installed`);
  console.error("hint: install again with optional dependencies; there are binaries for Linux with glibc and macOS");
  process.exitCode = 1;
}
