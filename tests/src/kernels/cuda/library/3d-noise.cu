#include "particle.h"

__global__ void shake(Particle* particles) { particles[threadIdx.x].position.z = 7; }
