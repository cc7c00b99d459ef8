#pragma once

// Two files use it.
struct Particle {
  float3 position;
  int id;
};
