"""A seeded painter of synthetic ink landscapes."""
