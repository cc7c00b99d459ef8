pluginManagement {
    repositories {
        maven { url = uri(providers.gradleProperty("repository").get()) }
        mavenCentral()
    }
    plugins {
        id("cudajvm") version providers.gradleProperty("cudajvm").get()
    }
}

dependencyResolutionManagement {
    repositories {
        maven { url = uri(providers.gradleProperty("repository").get()) }
        mavenCentral()
    }
}

rootProject.name = "consumer"
