// `npm start` runs tour.js. With arguments, it runs the `heed` CLI.
import './ready.js';

process.chdir(process.env.INIT_CWD ?? '.');
await import(process.argv.length > 2 ? '../dist/heed.cjs' : './tour.js');
