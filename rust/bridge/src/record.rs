//! Java records that cross JNI. Each is declared here once, with the name of its Java record in
//! `cudajvm.internal.bridge`, and fields are found by name and type. `BridgeTest` compares both sides.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudajvm_core::Error;
use jni::sys::{jclass, jfieldID, jint, jlong, jmethodID, jobject, jvalue};

use crate::convert::{FromJava, IntoJava};
use crate::env::Jni;
use crate::thrown::Thrown;

/// A Java record class.
pub struct RecordClass {
    class: &'static str,
    /// Each one's Rust name and Java signature, in the order of the record's components.
    fields: &'static [(&'static str, &'static str)],
    ids: OnceLock<Ids>,
}

struct Ids {
    /// A global reference, which is never deleted.
    class: jclass,
    constructor: jmethodID,
    fields: Vec<jfieldID>,
}

// SAFETY: a global reference, and the ids of the class that it keeps loaded, suit any thread.
unsafe impl Send for Ids {}
// SAFETY: as above, and they never change.
unsafe impl Sync for Ids {}

/// A Rust type that stands for one Java record, or for a sealed interface of records.
pub trait Record {
    const ARRAY_SIGNATURE: &str;

    fn classes() -> &'static [RecordClass];
}

impl RecordClass {
    pub const fn new(class: &'static str, fields: &'static [(&'static str, &'static str)]) -> Self {
        Self { class, fields, ids: OnceLock::new() }
    }

    /// Such as `Version(major I, minor I)`.
    pub fn describe(&self) -> String {
        let field = |&(name, signature)| format!("{} {signature}", camel_case(name));
        format!("{}({})", self.class, self.fields.iter().map(field).collect::<Vec<_>>().join(", "))
    }

    fn ids(&self, jni: Jni) -> Result<&Ids, Thrown> {
        if let Some(ids) = self.ids.get() {
            return Ok(ids);
        }
        // Loading a class runs Java code, so no lock is held. A race costs one global reference.
        let found = self.find_ids(jni)?;
        Ok(self.ids.get_or_init(|| found))
    }

    #[cold]
    fn find_ids(&self, jni: Jni) -> Result<Ids, Thrown> {
        jni.require_spare_stack()?;
        let (env, functions) = jni.raw();

        let c_string = |text: String| CString::new(text).expect("names have no NUL");
        let name = c_string(format!("cudajvm/internal/bridge/{}", self.class));
        let parameters: String = self.fields.iter().map(|field| field.1).collect();
        let signature = c_string(format!("({parameters})V"));
        // SAFETY: all strings are terminated, and no call is made while an exception is pending.
        unsafe {
            let functions = &functions.v1_1;
            let local = (functions.FindClass)(env, name.as_ptr());
            jni.check_exception()?;
            let constructor =
                (functions.GetMethodID)(env, local, c"<init>".as_ptr(), signature.as_ptr());
            jni.check_exception()?;
            let field = |&(name, signature): &(&str, &str)| {
                let (name, signature) = (c_string(camel_case(name)), c_string(signature.into()));
                let id = (functions.GetFieldID)(env, local, name.as_ptr(), signature.as_ptr());
                jni.check_exception().map(|()| id)
            };
            let fields = self.fields.iter().map(field).collect::<Result<_, _>>()?;
            let class = (functions.NewGlobalRef)(env, local);
            jni.delete(local);
            if class.is_null() {
                return Err(jni::errors::Error::JniCall(jni::errors::JniError::NoMemory).into());
            }
            Ok(Ids { class, constructor, fields })
        }
    }

    /// The object's fields, if it is of this class.
    ///
    /// # Safety
    /// `object` is null or a live reference, and stays so while the result is used. If `is_sole`, its
    /// declared type admits no other class.
    pub unsafe fn open(
        &self,
        jni: Jni,
        object: jobject,
        is_sole: bool,
    ) -> Result<Option<Fields<'_>>, Thrown> {
        let (ids, (env, functions)) = (self.ids(jni)?, jni.raw());
        // SAFETY: both references are live.
        let matches = !object.is_null()
            && (is_sole || unsafe { (functions.v1_1.IsInstanceOf)(env, object, ids.class) });
        Ok(matches.then(|| Fields { jni, object, ids: ids.fields.iter() }))
    }

    /// # Safety
    /// There is one value for each field, of its type.
    pub unsafe fn construct(&self, jni: Jni, values: &[jvalue]) -> Result<jobject, Thrown> {
        let (ids, (env, functions)) = (self.ids(jni)?, jni.raw());
        // SAFETY: the constructor takes exactly the fields.
        let object = unsafe {
            (functions.v1_1.NewObjectA)(env, ids.class, ids.constructor, values.as_ptr())
        };
        jni.check_exception().map(|()| object)
    }
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

/// Reads a record's fields in order.
pub struct Fields<'a> {
    jni: Jni,
    object: jobject,
    ids: std::slice::Iter<'a, jfieldID>,
}

impl Fields<'_> {
    /// # Safety
    /// The next field has T's signature, and T does not keep the local reference.
    pub unsafe fn read<T: FromJava<Raw: Value>>(&mut self) -> Result<T, Thrown> {
        let field = *self.ids.next().expect("each field is read once");
        // SAFETY: the object is of the field's class, and the field of T's type.
        unsafe {
            let raw = T::Raw::of_field(self.jni, self.object, field);
            let value = T::from_java(self.jni, raw);
            raw.delete(self.jni);
            value
        }
    }
}

/// What a field holds, as JNI passes it.
pub trait Value: Copy {
    /// # Safety
    /// The object has this field, of this type.
    unsafe fn of_field(jni: Jni, object: jobject, field: jfieldID) -> Self;

    fn into_jvalue(self) -> jvalue;

    /// # Safety
    /// A reference is local, and is not used again.
    unsafe fn delete(self, jni: Jni);
}

macro_rules! values {
    ($($type:ty => $get:ident, $member:ident, $delete:expr;)*) => {$(
        impl Value for $type {
            unsafe fn of_field(jni: Jni, object: jobject, field: jfieldID) -> Self {
                let (env, functions) = jni.raw();
                // SAFETY: the object has this field, of this type.
                unsafe { (functions.v1_1.$get)(env, object, field) }
            }

            fn into_jvalue(self) -> jvalue {
                jvalue { $member: self }
            }

            unsafe fn delete(self, jni: Jni) {
                let delete: unsafe fn(Jni, Self) = $delete;
                // SAFETY: a reference is local, and is not used again.
                unsafe { delete(jni, self) }
            }
        }
    )*};
}

values! {
    bool => GetBooleanField, z, |_, _| ();
    jint => GetIntField, i, |_, _| ();
    jlong => GetLongField, j, |_, _| ();
    f64 => GetDoubleField, d, |_, _| ();
    jobject => GetObjectField, l, Jni::delete;
}

#[cold]
pub fn is_null(class: &str) -> Thrown {
    Error::Argument(format!("cudajvm has a bug: null was passed for a {class}")).into()
}

impl<T: Record + FromJava<Raw = jobject>> FromJava for Vec<T> {
    type Raw = jobject;
    const SIGNATURE: &str = T::ARRAY_SIGNATURE;

    unsafe fn from_java(jni: Jni, array: jobject) -> Result<Self, Thrown> {
        if array.is_null() {
            return Err(is_null(T::ARRAY_SIGNATURE));
        }
        let (env, functions) = jni.raw();
        // SAFETY: the array holds T's records, each index is inside it, and a record keeps no local
        // reference.
        unsafe {
            let element = |index| {
                let raw = (functions.v1_1.GetObjectArrayElement)(env, array, index);
                jni.check_exception()?;
                let element = T::from_java(jni, raw);
                jni.delete(raw);
                element
            };
            (0..(functions.v1_1.GetArrayLength)(env, array)).map(element).collect()
        }
    }
}

impl<T: Record + IntoJava<Raw = jobject>> IntoJava for Vec<T> {
    type Raw = jobject;
    const SIGNATURE: &str = T::ARRAY_SIGNATURE;

    fn into_java(self, jni: Jni) -> Result<jobject, Thrown> {
        let (class, (env, functions)) = (T::classes()[0].ids(jni)?.class, jni.raw());
        // SAFETY: the array is made for T's records and for this many, and no call is made while an
        // exception is pending.
        unsafe {
            let array = (functions.v1_1.NewObjectArray)(env, self.len() as jint, class, null_mut());
            jni.check_exception()?;
            for (index, element) in (0..).zip(self) {
                let element = element.into_java(jni)?;
                (functions.v1_1.SetObjectArrayElement)(env, array, index, element);
                jni.delete(element);
                jni.check_exception()?;
            }
            Ok(array)
        }
    }
}

/// Declares a struct for a Java record, or an enum for a sealed interface whose records are nested in
/// it. `crosses` names the directions. No field's type may keep a local reference, as `Longs` does.
macro_rules! record {
    (#[crosses($first:ident $(, $second:ident)?)] struct $name:ident $fields:tt) => {
        record!(@struct $first $name $fields);
        record!(@$first $name $fields);
        $(record!(@$second $name $fields);)?
    };
    (#[crosses(FromJava)] enum $name:ident {
        $($variant:ident { $($field:ident: $type:ty),* $(,)? },)*
    }) => {
        pub enum $name { $($variant { $($field: $type),* },)* }

        record!(@classes FromJava $name $(
            concat!(stringify!($name), "$", stringify!($variant)) => { $($field: $type),* }
        )*);
        record!(@read $name $(Self::$variant => { $($field),* })*);
    };
    (@struct $direction:ident $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        pub struct $name { $(pub $field: $type),* }

        record!(@classes $direction $name stringify!($name) => { $($field: $type),* });
    };
    (@classes $direction:ident $name:ident $($class:expr => { $($field:ident: $type:ty),* })*) => {
        impl $crate::record::Record for $name {
            const ARRAY_SIGNATURE: &str = concat!("[Lcudajvm/internal/bridge/", stringify!($name), ";");

            fn classes() -> &'static [$crate::record::RecordClass] {
                static CLASSES: [$crate::record::RecordClass; [$($class),*].len()] = [$(
                    $crate::record::RecordClass::new($class, &[$(
                        (stringify!($field), <$type as $crate::convert::$direction>::SIGNATURE)
                    ),*])
                ),*];
                &CLASSES
            }
        }
    };
    (@FromJava $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        record!(@read $name Self => { $($field),* });
    };
    (@read $name:ident $($($path:ident)::+ => { $($field:ident),* })*) => {
        impl $crate::convert::FromJava for $name {
            type Raw = jni::sys::jobject;
            const SIGNATURE: &str = concat!("Lcudajvm/internal/bridge/", stringify!($name), ";");

            #[allow(unused_mut, unused_variables)] // A record may have no fields.
            unsafe fn from_java(jni: $crate::env::Jni, raw: Self::Raw) -> std::result::Result<Self, $crate::thrown::Thrown> {
                let mut classes = <Self as $crate::record::Record>::classes().iter();
                let is_sole = classes.len() == 1;
                // SAFETY: `raw` is live and of this signature, and the classes were made from these very fields, in order.
                unsafe {$(
                    if let Some(mut fields) = classes.next().expect("one for each").open(jni, raw, is_sole)? {
                        return Ok($($path)::+ { $($field: fields.read()?),* });
                    }
                )*}
                Err($crate::record::is_null(stringify!($name)))
            }
        }
    };
    (@IntoJava $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        impl $crate::convert::IntoJava for $name {
            type Raw = jni::sys::jobject;
            const SIGNATURE: &str = concat!("Lcudajvm/internal/bridge/", stringify!($name), ";");

            fn into_java(self, jni: $crate::env::Jni) -> std::result::Result<Self::Raw, $crate::thrown::Thrown> {
                use $crate::record::{Record, Value};
                $(let $field = $crate::convert::IntoJava::into_java(self.$field, jni)?;)*
                // SAFETY: the layout was made from these very fields, in order, and the new record
                // has references of its own.
                unsafe {
                    let record = Self::classes()[0].construct(jni, &[$($field.into_jvalue()),*]);
                    $($field.delete(jni);)*
                    record
                }
            }
        }
    };
}

pub(crate) use record;
