// The Vitest global set-up that gives all files of the project one management cluster.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { ADDRESS_FILE, startControllers } from './management-cluster.js';

export async function setup(project: TestProject) {
  const running = process.env.DOGWATCH_CONTROLLERS;
  if (running) {
    const address = await readFile(join(running, ADDRESS_FILE), 'utf8').catch(() => {
      throw new Error('No controllers run in the folder that DOGWATCH_CONTROLLERS names. Run "npm run controllers".');
    });
    return project.provide('controllers', JSON.parse(address));
  }
  const { address, close, crashes } = await startControllers();
  project.provide('controllers', address);
  return async () => {
    for (const crash of crashes()) console.error(crash);
    await close();
  };
}
