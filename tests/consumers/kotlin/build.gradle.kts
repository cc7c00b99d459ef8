plugins {
    application
    kotlin("jvm") version "2.3.21"
    id("cudajvm")
}

cuda {
    packageName = "app.kernels"
}
