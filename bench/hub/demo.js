// Serves the Hub with the seeded workspace until it is interrupted. Usage: node bench/hub/demo.js
import { seedReview } from './demo-review.js';
import { withSeededDaemon } from './workspace.js';

await withSeededDaemon(async (daemon) => {
  const { url, operatorToken } = daemon;
  await seedReview(daemon);
  console.log(`${url}/hub/\nSign in with ${operatorToken}`);
  await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
});
