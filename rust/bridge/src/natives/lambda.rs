//! Which method a lambda calls. Java cannot tell, since the lambda's class has no file.

use jni::objects::{JObject, JObjectArray, JString};
use jni::sys::jobject;
use jni::{Env, jni_sig, jni_str};

use crate::convert::FromJava;
use crate::entry::{Entry, entry};
use crate::env::Jni;
use crate::thrown::Thrown;

pub fn all() -> Vec<Entry> {
    vec![entry("classMembersUsed", |class: Class| {
        // SAFETY: the JVM keeps an argument's reference for the call.
        class.jni.with_env(|env| members_used(&unsafe { JObject::from_raw(env, class.raw) }, env))
    })]
}

struct Class {
    jni: Jni,
    raw: jobject,
}

impl FromJava for Class {
    type Raw = jobject;
    const SIGNATURE: &str = "Ljava/lang/Class;";

    unsafe fn from_java(jni: Jni, raw: jobject) -> Result<Self, Thrown> {
        Ok(Self { jni, raw })
    }
}

/// It leans on HotSpot's `jdk.internal.reflect.ConstantPool`, and gives nothing on a JVM that lacks that.
fn members_used(class: &JObject, env: &mut Env) -> jni::errors::Result<Vec<String>> {
    let mut members = Vec::new();
    let signature = jni_sig!("()Ljdk/internal/reflect/ConstantPool;");
    let Ok(pool) = env.call_method(class, jni_str!("getConstantPool"), signature, &[]) else {
        env.exception_clear();
        return Ok(members);
    };
    let pool = pool.l()?;
    for index in 1..env.call_method(&pool, jni_str!("getSize"), jni_sig!("()I"), &[])?.i()? {
        env.with_local_frame(8, |env| -> jni::errors::Result<()> {
            let (name, signature) =
                (jni_str!("getMemberRefInfoAt"), jni_sig!("(I)[Ljava/lang/String;"));
            // It throws for every other kind of constant.
            let Ok(parts) = env.call_method(&pool, name, signature, &[index.into()]) else {
                env.exception_clear();
                return Ok(());
            };
            let parts = env.cast_local::<JObjectArray<JString>>(parts.l()?)?;
            let mut part = |index| parts.get_element(env, index)?.try_to_string(env);
            members.push(format!("{}.{}{}", part(0)?, part(1)?, part(2)?));
            Ok(())
        })?;
    }
    Ok(members)
}
