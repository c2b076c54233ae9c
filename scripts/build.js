// Builds in a temporary folder and then swaps the result in, so that dist/ stays complete if the build fails or a
// running process is using it. The workflow bundle is written last, because setup.js uses its modification time as the
// time of the last finished build.
import { chmod, mkdir, mkdtemp, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build as esbuild } from 'esbuild';
import { execa } from 'execa';

async function build(outDir) {
  const { failed } = await execa('tsc', ['--outDir', outDir], { preferLocal: true, stdio: 'inherit', reject: false });
  if (failed) throw new Error('tsc failed');
  await chmod(join(outDir, 'cli/main.js'), 0o755);

  await esbuild({
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `src/console/${file}`),
    outdir: join(outDir, 'console'),
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
  });

  const workflowsPath = join(outDir, 'workflows/index.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    workflowInterceptorModules: [join(outDir, 'workflows/interceptors.js')],
    // With preloading, all workflows share one copy of the modules, so no module may have mutable state.
    preloadModules: [workflowsPath],
    logger: new DefaultLogger('ERROR'),
  });
  await writeFile(join(outDir, 'workflow-bundle.js'), code);
}

await mkdir('dist', { recursive: true });
await mkdir('node_modules/.cache', { recursive: true });
const aside = await mkdtemp(join(await realpath('node_modules/.cache'), 'dogwatch-build-'));
try {
  await build(join(aside, 'dist'));
  await rename('dist', join(aside, 'old'));
  await rename(join(aside, 'dist'), 'dist');
} catch (error) {
  console.error(`The build failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await rm(aside, { recursive: true, force: true });
}
