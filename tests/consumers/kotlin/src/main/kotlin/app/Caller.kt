package app

import app.kernels.Gravity
import app.kernels.Physics
import cudajvm.Cuda
import cudajvm.CudaDevice
import cudajvm.CudaGrid

fun main() {
    if (Cuda.isAvailable()) {
        Gravity.load(CudaDevice.get(0)).use { kernels ->
            kernels.advance(CudaGrid.of(1, 1), 0, Physics(0.1f, 0.1f), null, null)
        }
    }
    println("Kotlin has the step ${Physics(0.5f, 0f).step}")
}
